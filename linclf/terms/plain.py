"""Plain terms: one weight for each number, and one for each value of a category."""

from linclf.inputs.base import Input
from linclf.inputs.values import Columns
from linclf.terms.base import Term
from linclf.terms.encoder import Encoder
from linclf.terms.linear import Linear, Moments, moments
from linclf.terms.one_hot import OneHot
from linclf.threads import each_column


def plain_encoder(inputs: list[Input], columns: Columns, standardize: bool) -> Encoder:
    sizes = {at: size for at, each in enumerate(inputs) if (size := len(each.level_names))}
    numbers = [at for at in range(len(inputs)) if at not in sizes]

    def learn(at: int) -> Moments:
        return moments(columns.column(at), inputs[at].typical, standardize)

    terms: list[Term] = []
    if numbers:
        learned = each_column(learn, numbers, len(columns))
        terms.append(Linear.of(dict(zip(numbers, learned, strict=True))))
    if sizes:
        terms.append(OneHot(variables=list(sizes), sizes=list(sizes.values())))
    return Encoder.model_validate({"inputs": inputs, "terms": terms})
