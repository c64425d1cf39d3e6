nanscope_layer(records USES arithmetic settings)
