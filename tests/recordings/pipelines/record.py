"""Records Sentence Transformers, FAISS, Diffusers, speech models, MONAI, CTranslate2 and SwanLab. See ../README.md."""

import os
from pathlib import Path

from support.recording import HEALTHY, at, fault_cases, label, record_cases

HERE = Path(__file__).parent
WELL = label("Nothing is wrong.", **HEALTHY)

EMBED = {
    "healthy": WELL,
    "triplets": label("The loss needs a third column.", "columns-do-not-fit-loss"),
    "no_score": label("The loss needs a score.", "columns-do-not-fit-loss"),
    "one_column": label("The loss needs pairs.", "columns-do-not-fit-loss"),
    "id_column": label("A column of numbers is read as text.", "tokenizer-input-not-text"),
    "matryoshka": label("A nested size is above the model's.", bug=True, exception="ValueError"),
    "nan_text": label("A text is NaN.", "tokenizer-input-not-text"),
    "pairs": label("A passage is None.", "tokenizer-input-not-text"),
    "long": label("A text outgrows the positions.", "sequence-longer-than-model"),
    "prompt": label("There is no such prompt.", bug=True, exception="ValueError"),
    "width": label("The index is another model's.", "vector-size-differs"),
    "query": label("The query is shorter than the index's vectors.", "vector-size-differs"),
    "flat_query": label("The query is no matrix.", "vector-size-differs"),
    "ivf_few": label("There are fewer vectors than lists.", "faiss-index-not-trained"),
    "ivf_untrained": label("The index was never trained.", "faiss-index-not-trained"),
    "ids": label("A flat index takes no ids.", bug=True, exception="RuntimeError"),
    "gpu": label("This is the CPU build.", "faiss-built-without-gpu"),
    "folder": label("The index's folder is missing.", "missing-file"),
    "missing": label("The index is missing.", "missing-file"),
    "cut": label("The index is cut off.", "corrupt-data-file"),
}
DIFFUSE = {
    "healthy": WELL,
    "groups": label("The groups do not divide the channels.", "attention-heads-not-divisible"),
    "blocks": label("There is a block more than there are widths.", bug=True, exception="ValueError"),
    "labels": label("A conditional model gets no labels.", "model-input-missing"),
    "grey": label("The images have one channel.", "shape-mismatch"),
    "odd": label("The images cannot be halved.", "shape-mismatch"),
    "time": label("A timestep is past the last.", "tensor-index-out-of-range"),
    "output": label("The output object stands for its tensor.", "argument-not-a-tensor"),
    "no_weights": label("The weights were deleted.", "model-folder-incomplete"),
    "subfolder": label("The pipeline's folder is given for its model's.", "model-folder-incomplete"),
    "no_index": label("The model's folder is given for its pipeline's.", "model-folder-incomplete"),
    "other_pipeline": label("The folder lacks this pipeline's parts.", "model-folder-incomplete"),
    "variant": label("There are no fp16 files.", "model-folder-incomplete"),
    "channels": label("The model has more channels than its weights.", "state-dict-mismatch"),
    "xformers": label("xFormers is not installed.", "missing-module"),
    "offload": label("There is no GPU to offload from.", "cuda-no-device", accept=["torch-built-without-cuda"]),
    "no_steps": label("The scheduler's steps were not set.", bug=True, exception="ValueError"),
    "steps": label("It samples with more steps than it trained with.", bug=True, exception="ValueError"),
    "encoder": label("The text encoder is another model's.", "shape-mismatch"),
    "negative": label("The negative prompt is longer.", "shape-mismatch"),
    "half": label("The latents are in half precision, and the decoder is not.", "dtype-mismatch"),
    "adapter": label("No adapter was loaded.", "adapter-not-loaded"),
    "no_prompt": label("There is no prompt.", "model-input-missing"),
    "size": label("Eight does not divide the size.", "shape-mismatch", accept=["image-unfit-for-processor"]),
}
LISTEN = {
    "healthy": WELL,
    "padding": label("The clip is not padded to 30 seconds.", "audio-length-unfit"),
    "long": label("A long clip needs timestamps.", "audio-length-unfit"),
    "short": label("The clip is shorter than a kernel.", "shape-mismatch", accept=["audio-length-unfit"]),
    "rate": label("The clip is not resampled.", "sampling-rate-mismatch"),
    "mels": label("The features are a larger model's.", "shape-mismatch"),
    "stereo": label("The clip has two channels.", "shape-mismatch"),
    "labels": label("A transcript outgrows the decoder.", "audio-length-unfit"),
    "tokens": label("No room is left for the start tokens.", "audio-length-unfit"),
    "language": label("There is no such language.", bug=True, exception="ValueError"),
    "vocabulary": label("A label is past the vocabulary.", "class-count-mismatch", accept=["token-outside-vocabulary"]),
    "task": label("There is no such task.", bug=True, exception="KeyError"),
    "unreadable": label("The file is no sound.", "corrupt-data-file"),
    "no_file": label("The file is missing.", "missing-file"),
    "ffmpeg": label("FFmpeg is not installed.", "command-not-found"),
}
SEGMENT = {
    "healthy": WELL,
    "missing": label("A scan is missing.", "missing-file"),
    "cut": label("A scan is cut off.", "corrupt-data-file"),
    "reader": label("No reader for the format is installed.", "scan-reader-missing"),
    "key": label("A transform names a key that the samples lack.", bug=True, exception="KeyError"),
    "channel": label("The scans have no channel dimension.", "shape-mismatch"),
    "crop": label("The crop is larger than the scans.", "crop-larger-than-image"),
    "odd": label("The network cannot halve the crop twice.", "shape-mismatch"),
    "sizes": label("The scans differ in size.", "collate-size-mismatch"),
    "classes": label("A label is past the last class.", "tensor-index-out-of-range"),
    "one_hot": label("The loss needs one-hot labels.", "shape-mismatch"),
}
TRANSLATE = {
    "healthy": WELL,
    "cut": label("The model is cut off.", "corrupt-checkpoint"),
    "unconverted": label("The folder holds no converted model.", "model-folder-incomplete"),
    "device": label("There is no GPU.", "cuda-no-device", accept=["cuda-driver-too-old", "torch-built-without-cuda"]),
    "half": label("The CPU has no float16.", "half-precision-needs-gpu"),
    "long": label("The prompt outgrows the positions.", "sequence-longer-than-model"),
}
TRACK = {
    "healthy": WELL,
    "key": label("A key is missing.", bug=True, exception="KeyError", at=at("track.py", "decay", HERE / "programs")),
    "file": label("A file is missing.", "missing-file", at=at("track.py", "warm.pt", HERE / "programs")),
    "shape": label("A batch is too wide.", "shape-mismatch", at=at("track.py", "return model", HERE / "programs")),
    "interrupt": label("It gets a Ctrl-C.", outcomes=["interrupted"]),
}
CASES = fault_cases(embed=EMBED, diffuse=DIFFUSE, listen=LISTEN, translate=TRANSLATE, track=TRACK)
for workers in (0, 2):
    for fault, case in SEGMENT.items():
        CASES[f"segment-{workers}-{fault}.log".replace("_", "-")] = f"python segment.py {fault} {workers}; exit", case


if __name__ == "__main__":
    record_cases(HERE, CASES, HF_HOME=os.environ["HF_HOME"], HF_HUB_OFFLINE="1")
