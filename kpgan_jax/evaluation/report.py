"""A data set's scores, with the signature that says how they were computed."""

from collections.abc import Sequence
from typing import Any

from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError
from kpgan_jax.evaluation.protocols import Protocol
from kpgan_jax.evaluation.scoring import KINDS, Case, gold_looks_stemmed, score
from kpgan_jax.text.phrases import phrase_tokens
from kpgan_jax.text.tokens import PEOS

Report = dict[str, Any]

_COLUMNS = {
    "f1@5": "F1@5", "f1@10": "F1@10", "f1@m": "F1@M", "f1@o": "F1@O", "recall@10": "R@10", "recall@50": "R@50",
    "map@5": "MAP@5", "ndcg@5": "nDCG@5", "alpha_ndcg@5": "a-nDCG@5",
}  # fmt: skip


def build_report(
    name: str,
    documents: Sequence[Document],
    predictions: Sequence[Sequence[str]],
    protocol: Protocol,
    gold_stemmed: bool | None,
    top_k: int | None,
) -> Report:
    cases = []
    for document, texts in zip(documents, predictions, strict=True):
        predicted = [phrase_tokens(text, document.pretokenised) for text in texts if text != PEOS]
        case = Case(document.tokens(), document.gold(), predicted[:top_k])
        if case.source or case.gold:
            cases.append(case)
    if not cases:
        raise KpganError(f"{name}: no documents to score")
    if gold_stemmed is None:
        gold_stemmed = gold_looks_stemmed(cases)
    header = {"data": name, "documents": len(cases), "signature": protocol.signature(gold_stemmed, top_k)}
    return header | score(cases, protocol, gold_stemmed)


def format_report(report: Report) -> str:
    """A table of scores x 100, and of the mean error in the number of phrases."""
    lines = [
        f"{report['data']}: {report['documents']} documents",
        report["signature"],
        " " * 7 + "".join(f"{title:>9}" for title in (*_COLUMNS.values(), "MAE")),
    ]
    for kind in KINDS:
        cells = [100 * report[kind][name] for name in _COLUMNS] + [report[kind]["count_mae"]]
        lines.append(f"{kind:7}" + "".join(f"{cell:9.2f}" for cell in cells))
    return "\n".join(lines)
