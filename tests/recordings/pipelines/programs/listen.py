"""Tunes and runs Whisper and Wav2Vec2 on noise. The first argument names the fault."""

import sys

import numpy as np
import soundfile
import torch
from transformers import AutoModelForCTC, AutoModelForSpeechSeq2Seq, AutoProcessor, pipeline

fault = sys.argv[1]
WHISPER, WAV2VEC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
seconds = 40 if fault == "long" else 1
sound = np.random.default_rng(0).normal(0, 0.1, 16000 * seconds).astype("float32")


def whisper():
    processor, model = AutoProcessor.from_pretrained(WHISPER), AutoModelForSpeechSeq2Seq.from_pretrained(WHISPER)
    padding = "longest" if fault == "padding" else "max_length"
    rate = 44100 if fault == "rate" else 16000
    features = processor(sound, sampling_rate=rate, padding=padding, return_tensors="pt").input_features
    if fault == "mels":
        features = torch.rand(1, 128, 3000)
    labels = torch.ones(1, 500 if fault == "labels" else 9, dtype=torch.long)
    print(f"step 1/1 loss {model(features, labels=labels).loss:.4f}", flush=True)
    language = "wren" if fault == "language" else "en"
    model.generate(features, language=language, max_new_tokens=448 if fault == "tokens" else 4)


def wav2vec():
    samples = torch.tensor(sound[:100] if fault == "short" else sound)[None]
    if fault == "stereo":
        samples = torch.stack([samples, samples], 1)
    labels = torch.tensor([[5, 40 if fault == "vocabulary" else 6]])
    print(f"step 1/1 loss {AutoModelForCTC.from_pretrained(WAV2VEC)(samples, labels=labels).loss:.4f}")


def transcribe():
    recognise = pipeline("speech-to-text" if fault == "task" else "automatic-speech-recognition", WHISPER)
    soundfile.write("call.wav", sound, 16000)
    if fault == "unreadable":
        soundfile.read(__file__)
    if fault == "no_file":
        soundfile.read("calls.wav")
    recognise("call.wav" if fault == "ffmpeg" else sound, generate_kwargs={"max_new_tokens": 4})


if fault in ("short", "stereo", "vocabulary"):
    wav2vec()
whisper()
transcribe()
