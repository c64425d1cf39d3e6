"""Hugging Face transformers and peft: training and generating with tiny, randomly initialised models."""

import tempfile

import plant
import torch
import transformers as hf
from torch_jobs import DTYPES, load_batch, load_model, steps, train

START, PAD, END, MASK = range(4)
IGNORE = -100
TOKENS = {"vocab_size": 211, "bos_token_id": START, "pad_token_id": PAD, "eos_token_id": END}
SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}


def text(lengths=(24, 19, 11, 6), side="right"):
    rows = [torch.cat([torch.tensor([START]), torch.randint(MASK + 1, 211, (n - 1,))]) for n in lengths]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PAD, padding_side=side)
    return {"input_ids": ids, "attention_mask": (ids != PAD).long()}


def labels_of(batch):
    return batch["input_ids"].masked_fill(batch["attention_mask"] == 0, IGNORE)


def causal_batch():
    batch = text()
    return {**batch, "labels": labels_of(batch)}


def own_loss(model, batch):
    return model(**batch).loss


def tiny_gpt2(**options):
    return hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=64, n_layer=2, n_head=2, n_positions=64, **TOKENS, **options))


def tiny_llama():
    return hf.LlamaForCausalLM(hf.LlamaConfig(num_key_value_heads=1, **SIZES, **TOKENS))


def tiny_t5():
    sizes = {"d_model": 64, "d_kv": 32, "d_ff": 128, "num_layers": 2, "num_heads": 2}
    return hf.T5ForConditionalGeneration(hf.T5Config(decoder_start_token_id=START, **sizes, **TOKENS))


def gpt2(precision):
    # Eager attention adds the mask in kernels of its own. The other models use the fused kernels.
    return train(tiny_gpt2(attn_implementation="eager"), causal_batch, own_loss, precision, loss_scale=2.0**22)


def llama(precision):
    return train(tiny_llama(), causal_batch, own_loss, precision, loss_scale=2.0**22)


def t5(precision):
    def make_batch():
        return {**text(), "labels": labels_of(text((9, 12, 4, 7)))}

    return train(tiny_t5(), make_batch, own_loss, precision, loss_scale=2.0**22)


def bert(precision):
    def make_batch():
        batch = text()
        ids = batch["input_ids"]
        hidden = (torch.rand(ids.shape) < 0.25) & (ids > MASK)
        return {**batch, "input_ids": ids.masked_fill(hidden, MASK), "labels": ids.masked_fill(~hidden, IGNORE)}

    return train(hf.BertForMaskedLM(hf.BertConfig(**SIZES, **TOKENS)), make_batch, own_loss, precision, 2.0**20)


def mixtral(precision):
    experts = {"num_local_experts": 4, "num_experts_per_tok": 2, "output_router_logits": True}
    model = hf.MixtralForCausalLM(hf.MixtralConfig(num_key_value_heads=1, **experts, **SIZES, **TOKENS))
    # The grouped product of the experts is outside autocast, so the weights themselves are narrowed.
    return train(model.to(DTYPES[precision]), causal_batch, own_loss, precision)


def wav2vec2(precision):
    def make_batch():
        mask = torch.arange(1600) < torch.tensor([[1600], [1400], [1100]])
        labels = labels_of(text((9, 6, 4)))
        return {"input_values": torch.randn(3, 1600) * mask, "attention_mask": mask.long(), "labels": labels}

    convolutions = {"conv_dim": (32, 32), "conv_stride": (5, 4), "conv_kernel": (10, 8), "num_conv_pos_embeddings": 16}
    # Without layer drop and time masks, each step uses every parameter and every sample.
    options = {"layerdrop": 0.0, "mask_time_prob": 0.0, "ctc_loss_reduction": "mean"}
    model = hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**convolutions, **options, **SIZES, **TOKENS))
    return train(model, make_batch, own_loss, precision)


def vit(precision):
    def make_batch():
        return {"pixel_values": torch.randn(4, 3, 32, 32), "labels": torch.randint(10, (4,))}

    model = hf.ViTForImageClassification(hf.ViTConfig(image_size=32, patch_size=8, num_labels=10, **SIZES))
    return train(model, make_batch, own_loss, precision)


def lora(precision):
    import peft

    config = peft.LoraConfig(task_type="CAUSAL_LM", r=4, lora_dropout=0.05, target_modules=["q_proj", "v_proj"])
    return train(peft.get_peft_model(tiny_llama().to(DTYPES[precision]), config), causal_batch, own_loss, precision)


def trainer(precision):
    batches = [causal_batch() for _ in range(steps(precision))]
    rows = [{key: tensor[i] for key, tensor in batch.items()} for batch in batches for i in range(4)]
    with tempfile.TemporaryDirectory() as folder:
        arguments = hf.TrainingArguments(
            folder,
            per_device_train_batch_size=4,
            max_steps=len(batches),
            fp16=precision == "fp16",
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = hf.Trainer(plant.in_module(tiny_llama()), arguments, train_dataset=rows, eval_dataset=rows[:8])
        # Trainer has no option for the first scale, and no scaler on a CPU.
        if scaler := trainer.accelerator.scaler:
            scaler.load_state_dict({**scaler.state_dict(), "scale": 2.0**22})
        return [trainer.train().training_loss, trainer.evaluate()["eval_loss"]]


def generate(model, precision, side="left", **options):
    model = load_model(model.to(DTYPES[precision])).eval()
    options |= {"max_new_tokens": 8, "min_new_tokens": 3, "return_dict_in_generate": True, "output_logits": True}
    output = model.generate(**load_batch(text((12, 7, 3), side)), **options)
    print("generated:", output.sequences[:, -8:].tolist())
    # Tokens are integers whatever happened, so the logits are the result.
    return [logits.float().mean().item() for logits in output.logits]


def greedy(precision):
    return generate(tiny_gpt2(), precision, do_sample=False, repetition_penalty=1.2)


def sampling(precision):
    return generate(tiny_llama(), precision, do_sample=True, temperature=0.7, top_k=20, top_p=0.9)


def beam_search(precision):
    return generate(tiny_t5(), precision, side="right", num_beams=3, no_repeat_ngram_size=2, length_penalty=0.8)
