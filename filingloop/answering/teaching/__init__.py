"""From labels to what a model learns: its lessons, and examples cut as the model will meet them when it is served.

`reader` and `ranker` have the same three functions: `lessons`, `examples` and `unlabelled`.
"""
