"""Whether two answers agree: the same types, field order and values, but for what a case leaves open."""

import decimal

from bson import Decimal128, Int64

from notation import Pairs

EXACT = decimal.Context(prec=2000, traps=[], Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
NUMBERS = (int, Int64, float, Decimal128)


def agree(case, ours, theirs):
    """The fields of a reply may come in any order, and so may the documents of a collection."""
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return same(case, ours, theirs)

    def field_agrees(name):
        is_bag = name == "values" or name == "documents" and not case.ordered or name.startswith("collection ")
        return (same_bag if is_bag else same)(case, ours[name], theirs[name])

    return ours.keys() == theirs.keys() and all(map(field_agrees, ours))


def same(case, left, right):
    kind = type(left)
    if kind is not type(right):
        return case.any_number and kind in NUMBERS and type(right) in NUMBERS and is_close(case, left, right)
    if kind in (dict, Pairs):
        pairs = zip(left.items(), right.items(), strict=False)
        return len(left) == len(right) and all(a == b and same(case, x, y) for (a, x), (b, y) in pairs)
    if kind is list:
        return same_bag(case, left, right) if case.sets else same_list(case, left, right)
    if kind in (float, Decimal128):
        is_loose = case.tolerance or case.margin or case.any_number
        return str(left) == str(right) or bool(is_loose) and is_close(case, left, right)
    return left == right


def same_list(case, left, right):
    return len(left) == len(right) and all(same(case, x, y) for x, y in zip(left, right, strict=True))


def same_bag(case, left, right):
    if type(left) is not list or type(right) is not list:
        return same(case, left, right)
    unmatched = list(right)
    for value in left:
        position = next((at for at, other in enumerate(unmatched) if same(case, value, other)), None)
        if position is None:
            return False
        del unmatched[position]
    return not unmatched


def is_close(case, left, right):
    left, right = (n.to_decimal() if isinstance(n, Decimal128) else decimal.Decimal(n) for n in (left, right))
    if not (left.is_finite() and right.is_finite()):
        return left.is_nan() and right.is_nan() or str(left) == str(right)
    with decimal.localcontext(EXACT):
        allowed = decimal.Decimal(case.tolerance) * max(abs(left), abs(right)) + decimal.Decimal(case.margin)
        return abs(left - right) <= allowed
