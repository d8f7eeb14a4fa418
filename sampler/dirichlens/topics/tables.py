"""A topic model as tables. Views, topics, documents, chains and sweeps count from 0."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dirichlens.arrays import Floats
from dirichlens.exports.frames import measure_columns
from dirichlens.origins import Origins
from dirichlens.topics.inference import Topics
from dirichlens.topics.report import LOG_JOINT, TopicsReport


def of_views(report: TopicsReport) -> pd.DataFrame:
    plain = {"name", "kind", "vocabulary", "words", "shares"}
    return pd.DataFrame(
        {"view": at} | view.model_dump(include=plain) | measure_columns(view.model_dump())
        for at, view in enumerate(report.views)
    )


def of_predictions(report: TopicsReport) -> pd.DataFrame:
    rows = [
        each.model_dump() | {"given": " ".join(map(str, each.given))} | measure_columns(each.model_dump())
        for each in report.predictions
    ]
    names = ["view", "given", "log_probability", "baseline", "gain", "gain_low", "gain_high", "linked"]
    return pd.DataFrame(rows, columns=names)


def of_topics(report: TopicsReport) -> pd.DataFrame:
    """A line for each topic in each of its views."""
    return pd.DataFrame(
        {"role": role, "topic": topic.number, "view": each.view, "share": each.share}
        | {"words": " | ".join(each.words), "chains": topic.chains, "correlation": each.correlation}
        | {"typical_document": topic.typical[0].document if topic.typical else None}
        | {"typical": topic.typical[0].shown if topic.typical else None}
        for role, topics in (("shared", report.shared), ("private", report.private))
        for topic in topics
        for each in topic.views
    )


def of_words(topics: Topics, names: Sequence[Sequence[str]]) -> pd.DataFrame:
    """A line for each word of each view, with its chance under each topic."""
    titles = [f"shared_{k}" for k in range(topics.shared)]
    titles += [f"private_{t}" for t in range(len(topics.counts[0]) - topics.shared)]
    parts = (
        {"view": view, "column": np.arange(len(words)), "word": words}
        | dict(zip(titles, topics.words(view), strict=True))
        for view, words in enumerate(names)
    )
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def of_documents(documents: Origins, proportions: Floats, counts: Floats) -> pd.DataFrame:
    """Its shared proportions and, in each view, the share of its words that each private topic holds."""
    shared = proportions.shape[1]
    with np.errstate(invalid="ignore"):
        private = counts[:, :, shared:] / counts.sum(axis=2, keepdims=True)
    columns = {"document": np.arange(len(documents))} | documents.columns()
    columns |= {f"shared_{k}": proportions[:, k] for k in range(shared)}
    columns |= {f"view_{view}_private_{t}": private[:, view, t] for view, t in np.ndindex(private.shape[1:])}
    return pd.DataFrame(columns)


def of_trace(trace: Mapping[str, Floats], warmup: int) -> pd.DataFrame:
    chain, sweep = np.indices(trace[LOG_JOINT].shape).reshape(2, -1)
    columns = {name: values.ravel() for name, values in trace.items()}
    return pd.DataFrame({"chain": chain, "sweep": sweep, "warmup": sweep < warmup, **columns})
