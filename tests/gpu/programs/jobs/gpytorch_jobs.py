"""Gaussian processes from GPyTorch: fit the hyperparameters, then predict."""

import gpytorch
import plant
import torch
from gpytorch import kernels, variational
from torch_jobs import DEVICE, load_batch, load_model


class ExactModel(gpytorch.models.ExactGP):
    def __init__(self, x, y):
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
        self.mean = gpytorch.means.ConstantMean()
        self.kernel = kernels.ScaleKernel(kernels.MaternKernel(ard_num_dims=2))

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


class VariationalModel(gpytorch.models.ApproximateGP):
    def __init__(self, inducing):
        distribution = variational.CholeskyVariationalDistribution(len(inducing))
        super().__init__(variational.VariationalStrategy(self, inducing, distribution, learn_inducing_locations=True))
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood()
        self.mean = gpytorch.means.ConstantMean()
        self.kernel = kernels.ScaleKernel(kernels.RBFKernel())

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


def make_batch():
    x = torch.rand(60, 2) * 6
    return {"x": x, "y": x.sum(-1).sin() + 0.1 * torch.randn(60)}


def fit_and_predict(model, objective, batches):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    model.train()
    losses = []
    for step, batch in enumerate(batches):
        optimizer.zero_grad()
        loss = -objective(model(batch["x"]), batch["y"])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        print(f"step {step}: loss {losses[-1]:.4f}, noise {model.likelihood.noise.item():.4f}")
    model.eval()
    with torch.no_grad(), gpytorch.settings.fast_pred_var():
        lower, upper = model.likelihood(model(make_batch()["x"].to(DEVICE))).confidence_region()
    return [*losses, (upper - lower).mean().item()]


def exact_gp(precision):
    batch = make_batch()
    # A NaN in x would meet no arithmetic: the model first compares x with its training inputs, and raises.
    plant.in_batches([{"y": batch["y"]}])
    batch = load_batch(batch)
    model = load_model(ExactModel(batch["x"], batch["y"]))
    return fit_and_predict(model, gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model), [batch] * 4)


def variational_gp(precision):
    batches = plant.in_batches([make_batch() for _ in range(4)])
    # The first call overwrites the variational distribution with the prior.
    model = load_model(VariationalModel(torch.rand(12, 2) * 6), unused=("variational_mean", "chol_variational_covar"))
    objective = gpytorch.mlls.VariationalELBO(model.likelihood, model, num_data=240)
    return fit_and_predict(model, objective, map(load_batch, batches))
