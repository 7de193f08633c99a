"""Calls of expression operators, made from a table of the arguments that each takes.

A table maps an operator's name to a list or a dict of arguments, or to a function of a `Builder` that returns one. An
argument is a function from a `random.Random` to a suitable value, and may be wrapped in `Optional` or `Written`.
"""

import dataclasses
from collections.abc import Callable

import values
from scenario import Case, Scenario, aggregate

CASES = 40


@dataclasses.dataclass
class Optional:
    argument: Callable


@dataclasses.dataclass
class Written:
    """An argument that is syntax, and so is put in as it is."""

    argument: Callable


def one_of(*choices):
    return lambda chance: chance.choice(choices)


def odd(chance):
    pools = [values.TYPES, [None, values.UNDEFINED], values.NUMBERS, [values.symbol("a"), ""]]
    return chance.choice(chance.choices(pools, weights=[5, 3, 3, 1])[0])


class Builder:
    """Makes one call, and the document and the command's variables that it reads."""

    def __init__(self, chance, number):
        self.chance, self.document, self.variables = chance, {"_id": number}, {}
        # With all arguments constant the call is folded, and with none it cannot be.
        self.literal_share = chance.choice([0, 0.5, 1])

    def operand(self, value):
        """An expression that gives the value."""
        name = f"f{len(self.document) + len(self.variables)}"
        if self.chance.random() >= self.literal_share:
            self.document[name] = value
            return f"${name}"
        if self.chance.random() < 0.1:
            self.variables[name] = value
            return f"$${name}"
        is_plain = not isinstance(value, dict | list | str) or self.chance.random() < 0.7 and "$" not in repr(value)
        return value if is_plain and "." not in repr(value) else {"$literal": value}

    def argument(self, argument):
        roll = self.chance.random()
        if isinstance(argument, Optional):
            return self.argument(argument.argument)
        if isinstance(argument, Written):
            return odd(self.chance) if roll < 0.05 else argument.argument(self.chance)
        if roll < 0.04:
            return "$$REMOVE" if self.literal_share == 1 else "$absent"
        return self.operand(odd(self.chance) if roll < 0.16 else argument(self.chance))

    def call(self, name, arguments):
        chance = self.chance
        arguments = arguments(self) if callable(arguments) else arguments
        is_kept = lambda one: not isinstance(one, Optional) or chance.random() < 0.5  # noqa: E731
        if isinstance(arguments, dict):
            given = {key: self.argument(one) for key, one in arguments.items() if is_kept(one)}
        else:
            given = [self.argument(one) for one in arguments if is_kept(one)]
        if chance.random() < 0.05:
            given = misspelt(chance, given)
        is_bare = isinstance(given, list) and len(given) == 1 and not isinstance(given[0], list)
        return {name: given[0] if is_bare and chance.random() < 0.5 else given}

    def case(self, label, expression, **comparison):
        selection, options = {"_id": self.document["_id"]}, {"let": self.variables} if self.variables else {}
        match self.chance.choice(["$project", "$project", "$project", "$addFields", "find"]):
            case "find":
                command = {"find": "c", "filter": selection, "projection": {"v": expression}, **options}
                return Case(label, command, **comparison)
            case stage:
                return aggregate(label, [{"$match": selection}, {stage: {"v": expression}}], options, **comparison)


def misspelt(chance, given):
    """The arguments with one too few or too many, or in another form."""
    if isinstance(given, list):
        return chance.choice([given[:-1], [*given, 1], [], [given]])
    dropped = chance.choice([*given, None])
    fewer = {key: value for key, value in given.items() if key != dropped}
    return chance.choice([fewer, fewer, {**given, "other": 1}, [given], {}, chance.choice(values.TYPES)])


def scenario(chance, table, comparison=lambda name: {}):
    """Each case reads a document of its own, so that one error hides no other result."""
    documents, cases = [], []
    for number, name in enumerate(chance.choices(list(table), k=CASES)):
        builder = Builder(chance, number)
        cases.append(builder.case(name, builder.call(name, table[name]), **comparison(name)))
        documents.append(builder.document)
    # Without documents, only the errors of parsing and folding are left.
    return Scenario(documents if chance.random() < 0.9 else [], cases)
