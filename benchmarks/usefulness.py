"""Whether the coarse score ranks layers as a linear probe does, beside the familiar measures.

    apt-get update
    python -m benchmarks.usefulness FOLDER

It downloads about 1.5 GB of models. Activations and scores are kept in FOLDER, so a second run goes on.

The protocol, which was fixed before any result was seen:

- There are three tasks of 500 examples: Fashion-MNIST, scikit-learn's digits, and the one-line descriptions
  of Debian's packages, labelled by their section.
- Each model is run trained and untrained, and five evenly spaced layers are kept, the first and the last
  among them. Each layer gets a quick run with default settings.
- For each task, a measure gets Spearman's correlation with probe accuracy over all of that task's layers.
  On text, our measure is the coarse score without length.
- A peer gets the one sign that gives it the best mean over the tasks. Ours always counts as it is.
- The aims are 0.8 on each picture task, 0.7 on text, and a higher mean than every peer.
"""

import json
import re
import subprocess
from functools import cache
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from transformers import AutoModel, AutoTokenizer, T5EncoderModel

import dirichlens as dl
import dirichlens_torch
from dirichlens_torch.data.catalogue import load_named

EXAMPLES, LAYERS, BATCH = 500, 5, 50
PICTURE_MODELS = {"microsoft/resnet-50": 64, "facebook/dinov2-small": 56, "google/vit-base-patch16-224": 64}
"""With the side of their pictures, in pixels."""
TEXT_MODELS = ("distilbert/distilbert-base-uncased", "distilbert/distilgpt2", "google-t5/t5-small")
TASKS = {"fashion-mnist": PICTURE_MODELS, "digits": PICTURE_MODELS, "descriptions": TEXT_MODELS}
SECTIONS = ("admin", "editors", "electronics", "fonts", "games", "graphics", "java", "mail", "math", "sound")
OURS = ("coarse_entropy", "held_out_entropy")
PEERS = ("rankme", "intrinsic_dimension", "participation_ratio")


@cache
def descriptions():
    listing = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, text=True, check=True).stdout
    packages = [dict(re.findall(r"^(Section|Description): (.*)", it, re.M)) for it in listing.split("\n\n")]
    table = pd.DataFrame(packages).dropna().drop_duplicates("Description").sort_values("Description")
    by_section = table[table["Section"].isin(SECTIONS)].groupby("Section")
    chosen = by_section.sample(EXAMPLES // len(SECTIONS), random_state=0).sample(frac=1, random_state=0)
    return chosen["Description"].tolist(), chosen["Section"].to_numpy(str)


def picture_batches(task, name):
    images = load_named(task).test.sample(EXAMPLES, 0)
    pixels = torch.tensor(images.pixels).permute(0, 3, 1, 2) / 255
    pixels = torch.nn.functional.interpolate(pixels, PICTURE_MODELS[name], mode="bilinear")
    mean, spread, more = (
        (0.5, 0.5, {"interpolate_pos_encoding": True}) if "vit" in name else (0.45, 0.226, {})
    )
    parts = ((pixels.expand(-1, 3, -1, -1) - mean) / spread).split(BATCH)
    return [{"pixel_values": part} | more for part in parts], {"labels": images.labels}


def text_batches(name):
    (texts, labels), tokenizer = descriptions(), AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batches = [
        dict(tokenizer(texts[at : at + BATCH], padding=True, return_tensors="pt"))
        for at in range(0, len(texts), BATCH)
    ]
    lengths = torch.cat([batch["attention_mask"].sum(dim=1) for batch in batches])
    return batches, {"labels": labels, "length": lengths.numpy()}


def record(task, name, trained):
    batches, known = text_batches(name) if name in TEXT_MODELS else picture_batches(task, name)
    model = (T5EncoderModel if "t5" in name else AutoModel).from_pretrained(name)
    model = model if trained else dirichlens_torch.untrained(model, seed=0)
    every = dirichlens_torch.extract(model.eval(), batches)
    # The embeddings of positions alone, and the pooler that ViT's checkpoint lacks, are no layers.
    names = [each for each in every if not re.search("wpe|pooler", each)]
    kept = np.linspace(0, len(names) - 1, LAYERS).round().astype(int)
    return known | {f"layer {names[at]}": np.asarray(every[names[at]]) for at in kept}


def score(recorded):
    length = {"length": recorded["length"]} if "length" in recorded else {}
    for name in (each for each in recorded if each.startswith("layer ")):
        fit = dl.fit(recorded[name], labels=recorded["labels"], attributes=length, preset="quick", threads=1)
        found = {measure: value.mean for measure, value in fit.report.measures.items()}
        if length:
            found |= {f"{measure} with length": found[measure] for measure in OURS}
            found |= {measure: found[f"{measure}_without_length"] for measure in OURS}
        yield {"layer": name} | found


def correlations(layers, by):
    measures = [name for name in (*OURS, f"{OURS[0]} with length", *PEERS) if name in layers]
    return layers.groupby(by, sort=False).apply(
        lambda part: part[measures].corrwith(part["probe_accuracy"], method="spearman")
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--record-only", is_flag=True, help="Keep the activations, and fit nothing.")
def main(folder, record_only):
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for trained in (True, False):
        for task, name in ((task, name) for task, names in TASKS.items() for name in names):
            stem = f"{task}-{name.split('/')[1]}-{'trained' if trained else 'untrained'}"
            activations, scores = folder / f"{stem}.npz", folder / f"{stem}.json"
            if not activations.exists():
                np.savez(activations, **record(task, name, trained))
            if record_only:
                continue
            if not scores.exists():
                scores.write_text(json.dumps(list(score(np.load(activations)))))
            place = {"task": task, "model": name, "trained": trained}
            rows += [place | row for row in json.loads(scores.read_text())]
    if rows:
        layers = pd.DataFrame(rows)
        by_task = correlations(layers, "task")
        means = by_task.mean(skipna=False)
        by_task.loc["mean, a peer with its best sign"] = means.where(~means.index.isin(PEERS), means.abs())
        for table in (by_task, *(correlations(layers, ["task", by]) for by in ("model", "trained"))):
            print(table.round(2).to_string(na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
