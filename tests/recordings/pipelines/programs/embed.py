"""Tunes a sentence encoder, and searches its vectors with FAISS. The first argument names the fault."""

import sys

import faiss
from datasets import Dataset
from sentence_transformers import (
    CrossEncoder,
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer import losses

fault = sys.argv[1]
NAME = "sentence-transformers/all-MiniLM-L6-v2"
calls = [f"bird {number} sings at dawn" for number in range(16)]
model = SentenceTransformer(NAME, prompts={"query": "call: "})


def tune():
    columns = {"anchor": calls, "positive": calls[::-1]}
    loss = losses.MultipleNegativesRankingLoss(model)
    if fault == "triplets":
        loss = losses.TripletLoss(model)
    elif fault == "no_score":
        loss = losses.CosineSimilarityLoss(model)
    elif fault == "id_column":
        columns = {"row": list(range(16)), **columns}
    elif fault == "one_column":
        columns = {"anchor": calls}
    elif fault == "matryoshka":
        loss = losses.MatryoshkaLoss(model, loss, [768, 256])
    options = SentenceTransformerTrainingArguments("out-model", max_steps=2, logging_steps=1, report_to=[])
    SentenceTransformerTrainer(model, options, Dataset.from_dict(columns), loss=loss).train()


def search():
    texts = [*calls, float("nan")] if fault == "nan_text" else calls
    if fault == "long":
        model.max_seq_length = 1024
        texts = ["dawn " * 900]
    vectors = model.encode(texts, prompt_name="passage" if fault == "prompt" else None)
    index = faiss.index_factory(768 if fault == "width" else 384, "IVF64,Flat" if "ivf" in fault else "Flat")
    if fault == "ivf_few":
        index.train(vectors)
    if fault == "ids":
        index.add_with_ids(vectors, vectors.argmax(1))
    if fault == "gpu":
        index = faiss.index_cpu_to_gpu(faiss.StandardGpuResources(), 0, index)
    index.add(vectors)
    faiss.write_index(index, "indexes/calls.faiss" if fault == "folder" else "calls.faiss")
    if fault == "cut":
        with open("calls.faiss", "r+b") as file:
            file.truncate(900)
    index = faiss.read_index("call.faiss" if fault == "missing" else "calls.faiss")
    query = model.encode(
        "a wren" if fault == "flat_query" else ["a wren"], truncate_dim=128 if fault == "query" else None
    )
    print("nearest:", index.search(query, 3)[1])


if fault == "pairs":
    CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2").predict([("a wren", None)])
if fault in ("healthy", "triplets", "no_score", "id_column", "one_column", "matryoshka"):
    tune()
search()
