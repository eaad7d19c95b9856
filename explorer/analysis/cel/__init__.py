"""Expressions in CEL, the language of rules and filters.

The library parses them and supplies the functions. The operators are our own, in `operators.py`, since CEL's
let a breach pass: there, values of different types are unequal, and whole numbers divide to a whole one.
"""
