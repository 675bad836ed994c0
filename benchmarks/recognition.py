"""The table of docs/recognition.md: python -m benchmarks.recognition CORPUS TRANSCRIBED SPEAKERS

TRANSCRIBED holds NAME.flac with NAME.txt, and SPEAKERS is a folder of other people's speech.
"""

import argparse
import multiprocessing
import re
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import jiwer
import noisereduce
import numpy as np

import unmingle
from benchmarks.corpus import read, source
from benchmarks.report import publish, table
from unmingle import Audio

RATE = 16000
NOISES = ("street", "babble", "rain", "dog", "dishes", "construction", "wind", "projector", "jazz", "rock")
LEVELS_DB = (0, 5, 10, 20)


@cache
def _whisper() -> tuple:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    torch.set_num_threads(1)
    return tuple(
        kind.from_pretrained("openai/whisper-tiny") for kind in (WhisperProcessor, WhisperForConditionalGeneration)
    )


def transcribe(samples: np.ndarray) -> dict[str, str]:
    from pocketsphinx import Decoder

    samples = samples * (0.5 / np.abs(samples).max())
    decoder = Decoder(samprate=RATE, loglevel="FATAL")
    decoder.start_utt()
    decoder.process_raw((samples * 32767).astype("<i2").tobytes(), full_utt=True)
    decoder.end_utt()
    processor, model = _whisper()
    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=80)
    return {
        "pocketsphinx": decoder.hyp().hypstr if decoder.hyp() else "",
        "Whisper": processor.decode(tokens[0], skip_special_tokens=True),
    }


def _words(text: str) -> str:
    return " ".join(re.findall(r"[a-z0-9']+", text.lower()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "transcribed", "speakers"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    speech = unmingle.learn(sorted(options.speakers.glob("*libri*")), name="speech")
    examples = {name: source(options.corpus, name, RATE, "examples") for name in NOISES}
    noises = {name: unmingle.learn(Audio(samples, RATE), name="noise") for name, samples in examples.items()}

    trials = []
    for index, path in enumerate(sorted(options.transcribed.glob("*.flac"))):
        clean, level_db, name = read(path, RATE), LEVELS_DB[index % 4], NOISES[(index // 4 + 3 * index) % len(NOISES)]
        noise = np.resize(np.roll(source(options.corpus, name, RATE), -RATE * index), len(clean))
        noise *= clean.std() / noise.std() / 10 ** (level_db / 20)
        noisy, example = clean + noise, examples[name] * (noise.std() / examples[name].std())
        parts = unmingle.separate(Audio(noisy, RATE), [speech, noises[name]])
        versions = {
            "Clean": clean,
            "Noisy": noisy,
            "noisereduce": noisereduce.reduce_noise(noisy, RATE, stationary=True, y_noise=example),
            "`separate`": parts["speech"].samples,
            "`denoise`": (denoised := unmingle.denoise(Audio(noisy, RATE)).samples),
            "`denoise --strength 0.7`": 0.7 * denoised + 0.3 * noisy,
        }
        trials += [
            (label, level_db, _words(path.with_suffix(".txt").read_text()), each) for label, each in versions.items()
        ]

    pairs = defaultdict(list)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for (label, level_db, said, _), heard in zip(
            trials, pool.map(transcribe, [each[-1] for each in trials]), strict=True
        ):
            for recogniser, text in heard.items():
                for column in (level_db, "all"):
                    pairs[recogniser, label, column].append((said, _words(text)))
    lines = [
        [
            recogniser,
            label,
            *(
                f"{100 * jiwer.wer(*map(list, zip(*pairs[recogniser, label, c], strict=True))):.1f}"
                for c in (*LEVELS_DB, "all")
            ),
        ]
        for recogniser in ("pocketsphinx", "Whisper")
        for label in versions
    ]
    publish(
        "recognition.md", "errors", table(["Recogniser", "Audio", *(f"{each} dB" for each in LEVELS_DB), "All"], lines)
    )


if __name__ == "__main__":
    main()
