"""OM-ImageNet: section A of the supplement of Lin, Lau, Levine, Chellappa and Feizi."""
