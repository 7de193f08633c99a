"""Comparisons between values of all types, along dotted paths and through arrays."""

from bson import Regex

import values
from scenario import Scenario, find

OPERATORS = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]


def operand(chance):
    value = values.value(chance, chance.choice([0, 0, 1]))
    return operand(chance) if isinstance(value, Regex) else value


def scenario(chance):
    names = chance.choices(OPERATORS, k=40)
    cases = [find(name, {values.path(chance): {name: operand(chance)}}) for name in names]
    return Scenario(values.documents(chance, 30), cases)
