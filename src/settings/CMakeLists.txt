nanscope_layer(settings USES support)
