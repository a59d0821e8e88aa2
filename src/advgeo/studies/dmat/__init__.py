"""The experiments of Lin, Lau, Levine, Chellappa and Feizi, on OM-ImageNet."""
