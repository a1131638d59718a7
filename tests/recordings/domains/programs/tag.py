"""Trains an entity tagger with spaCy. The first argument names the fault."""

import subprocess
import sys

import spacy
from spacy.tokens import DocBin
from spacy.training import Example

fault = sys.argv[1]
nlp = spacy.load("en_core_web_sm") if fault == "model" else spacy.blank("en")
spans = [(0, 4, "BIRD")] + [(0, 10, "SONG")] * (fault == "overlap")
example = Example.from_dict(nlp.make_doc("Wren songs carry far."), {"entities": spans})
DocBin(docs=[] if fault == "empty" else [example.reference] * 8).to_disk("birds.spacy")
if fault == "long":
    nlp("Wren. " * 200_000)
if fault == "component":
    nlp.add_pipe("transformer")
if fault == "sentences":
    list(nlp("Wrens sing. Owls do not.").sents)
if fault == "untrained":
    nlp.add_pipe("ner")
    nlp("Wrens sing.")
if fault == "input":
    nlp(float("nan"))

command = [sys.executable, "-m", "spacy"]
subprocess.run([*command, "init", "config", "tag.cfg", "-p", "ner"], check=True, capture_output=True)
data = "bird.spacy" if fault == "file" else "birds.spacy"
options = ["--paths.train", data, "--paths.dev", data, "--training.max_steps", "4", "--training.eval_frequency", "1"]
options += {
    "value": ["--training.dropout", "half"],
    "gpu": ["--gpu-id", "0"],
}.get(fault, [])
sys.exit(subprocess.call([*command, "train", "tag.cfg", "-o", "run", *options]))
