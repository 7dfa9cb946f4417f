"""The search over forms, on arrays: a prior, proposals, and one ranking.

`propose` gathers known laws and free forms for some `Measurements`, and `rank` orders them by
their prior probability times the evidence. Each `Form` holds a `Model` of the core.
"""
