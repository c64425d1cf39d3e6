nanscope_layer(findings USES records LIBRARIES nlohmann_json::nlohmann_json)
