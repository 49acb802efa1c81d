import tracemalloc
from contextlib import closing

import numpy as np
import pytest
import soundfile
import soxr

from app.audio.decoding import AudioFile, find_audio
from app.audio.decoding.decoders import open_decoder
from engine.errors import AudioError
from tests.support.data import shared
from tests.support.media import RATE, cut, hum, write_media

ENCODINGS = [
    ("wav", "pcm_s16le"),
    ("aiff", "pcm_s16be"),
    ("flac", "flac"),
    ("mp3", "libmp3lame"),
    ("ogg", "libopus"),
    ("adts", "aac"),
    ("mp4", "aac"),
    ("matroska", "flac"),
    ("webm", "libopus"),
]


def read(path, track=None):
    with closing(AudioFile(path, track)) as audio:
        return np.concatenate([np.zeros(0, np.float32), *audio.pieces()]), audio


def level(samples):
    return np.sqrt(np.mean(samples**2))


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def test_every_sample_encoding_opens_whole():
    files = [path for path in shared("speech/formats").rglob("*.*") if path.name != "LICENSE.txt"]
    assert len(files) >= 22
    for path in files:
        samples, audio = read(path)
        assert audio.seconds > 0 and not audio.warnings, path
        assert len(samples) == pytest.approx(audio.seconds * RATE, abs=1), path
        assert np.isfinite(samples).all(), path


def test_wav_variants_match_libsndfile():
    for path in shared("speech/formats/scipy").glob("*.wav"):
        expected, rate = soundfile.read(path, dtype="float32", always_2d=True)
        samples, audio = read(path)
        assert audio.seconds == pytest.approx(len(expected) / rate), path
        if np.all(expected == expected[:, :1]):
            np.testing.assert_allclose(
                samples, soxr.resample(expected[:, 0], rate, RATE), atol=1e-4, err_msg=path
            )


@pytest.mark.parametrize(
    ("container", "codec"),
    [("wav", f"pcm_{kind}") for kind in ("u8", "s16le", "s32le", "s64le", "f32le", "f64le")]
    + [("nut", "pcm_s16le_planar"), ("nut", "pcm_s32le_planar"), ("wv", "wavpack")],
)
def test_every_sample_keeps_its_value_channel_and_place(tmp_path, container, codec):
    stereo = np.stack([hum(2.3), hum(2.3, 310)], axis=1)
    with closing(open_decoder(write_media(tmp_path / "a", container, codec, [stereo]), None)) as decoder:
        samples = np.concatenate([block.samples for block in decoder.blocks()])
    np.testing.assert_allclose(samples, stereo, atol=1e-2 if codec in ("pcm_u8", "wavpack") else 1e-4)


@pytest.mark.parametrize(("container", "codec"), ENCODINGS)
def test_a_file_is_decoded_by_content_whatever_its_name(tmp_path, container, codec):
    for name in ("wrong.txt", "wrong.mp3", "wrong.wav", "concat:é 100%"):
        samples, audio = read(write_media(tmp_path / name, container, codec, [hum(3)]))
        assert pitch(samples) == pytest.approx(440, abs=1)
        assert audio.seconds == pytest.approx(3, abs=0.15)
        assert audio.warnings == []


@pytest.mark.parametrize(("container", "codec"), ENCODINGS)
def test_a_cut_off_file_gives_its_readable_part_and_a_warning(tmp_path, container, codec):
    options = {"movflags": "faststart"} if container == "mp4" else {}
    samples, audio = read(cut(write_media(tmp_path / "cut", container, codec, [hum(20)], options=options)))
    assert 7 < audio.seconds < 11
    assert pitch(samples) == pytest.approx(440, abs=1)
    assert len(audio.warnings) == 1 and "cut off" in audio.warnings[0]


def test_an_mp4_cut_off_before_its_index_says_so(tmp_path):
    with pytest.raises(AudioError, match=r"index.*cut off"):
        AudioFile(cut(write_media(tmp_path / "cut.m4a", "mp4", "aac", [hum(5)])))


def test_a_streamed_wav_of_unknown_length_is_not_called_cut_off(tmp_path):
    data = bytearray(write_media(tmp_path / "a.wav", "wav", "pcm_s16le", [hum(2)]).read_bytes())
    size_at = data.index(b"data") + 4
    data[4:8] = data[size_at : size_at + 4] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(data)
    _, audio = read(tmp_path / "a.wav")
    assert (audio.seconds, audio.warnings) == (pytest.approx(2), [])


@pytest.mark.parametrize("kind", ["WAV", "RF64", "AIFF"])
@pytest.mark.parametrize("stated_seconds", [0, 2])
def test_a_header_that_states_too_little_is_passed_over_with_a_remark(tmp_path, kind, stated_seconds):
    for name, seconds in (("early", stated_seconds), ("whole", 5)):
        soundfile.write(tmp_path / name, hum(5)[: seconds * RATE], RATE, "PCM_16", format=kind)
    early, whole = (tmp_path / "early").read_bytes(), (tmp_path / "whole").read_bytes()
    (tmp_path / "a").write_bytes(early + whole[len(early) :])
    samples, audio = read(tmp_path / "a")
    np.testing.assert_allclose(samples, hum(5), atol=1e-3)
    assert (audio.warnings, len(audio.remarks)) == ([], 1)


@pytest.mark.parametrize("tail", [b"LIST" + (4000).to_bytes(4, "little"), b"ID3\3\0\0\0\0\x1f\x1e"])
def test_a_chunk_or_tag_after_the_sound_is_not_taken_for_more(tmp_path, tail):
    soundfile.write(tmp_path / "a.wav", hum(1), RATE)
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes() + tail + bytes(4000))
    _, audio = read(tmp_path / "a.wav")
    assert (audio.seconds, audio.warnings, audio.remarks) == (1, [], [])


def test_a_browsers_recording_keeps_its_times_and_says_when_it_is_cut_off(tmp_path):
    starts = [0, 1, *range(92, 100)]
    path = write_media(tmp_path / "a", "webm", "libopus", [hum(10)], starts=starts, options={"live": "1"})
    samples, audio = read(path)
    assert (audio.expected_seconds, audio.warnings) == (None, [])
    assert level(samples[3 * RATE : 91 * RATE]) == 0 < level(samples[93 * RATE : 99 * RATE])
    (warning,) = read(cut(path, 0.7))[1].warnings
    assert "cut off after 1:3" in warning


@pytest.mark.parametrize("tag_bytes", [0, 30_000])
@pytest.mark.parametrize("old_tag", [b"", b"TAG" + bytes(125)])
def test_mp3_files_joined_end_to_end_are_read_whole_with_no_warning(tmp_path, tag_bytes, old_tag):
    first = write_media(tmp_path / "1", "mp3", "libmp3lame", [hum(3)])
    second = write_media(tmp_path / "2", "mp3", "libmp3lame", [hum(3, 900)])
    size = bytes(tag_bytes >> shift & 127 for shift in (21, 14, 7, 0))
    picture = b"ID3\3\0\0" + size + np.random.default_rng(0).bytes(tag_bytes) if tag_bytes else b""
    (tmp_path / "a").write_bytes(first.read_bytes() + old_tag + picture + second.read_bytes() + old_tag)
    samples, audio = read(tmp_path / "a")
    assert (audio.seconds, audio.warnings) == (pytest.approx(6, abs=0.3), [])
    assert pitch(samples[-2 * RATE :]) == pytest.approx(900, abs=1)


def test_sound_after_damage_keeps_its_time(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.05, 10 * RATE).astype(np.float32)
    path = write_media(
        tmp_path / "a.flac", "flac", "flac", [np.concatenate([noise, 0 * noise[:RATE], hum(1)])]
    )
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    samples, audio = read(path)
    assert audio.seconds == pytest.approx(12, abs=0.01)
    assert level(samples[10 * RATE + 200 : 11 * RATE - 200]) == 0
    assert "damaged near 0:03" in audio.warnings[0]


def test_damage_to_a_compressed_wav_costs_little_sound(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, hum(30), RATE, "IMA_ADPCM")
    data = bytearray(path.read_bytes())
    data[100_000:100_600] = b"\x7f" * 600
    path.write_bytes(data)
    samples, audio = read(path)
    assert "damaged" in audio.warnings[0]
    assert len(samples) >= 30 * RATE and (samples == 0).sum() < 1.1 * RATE


@pytest.mark.parametrize(("rate", "kind"), [(8000, "PCM_U8"), (RATE, "PCM_16"), (48_000, "FLOAT")])
def test_a_wav_comes_about_a_second_at_a_time(tmp_path, rate, kind):
    soundfile.write(tmp_path / "a.wav", np.full(40 * rate, 0.5), rate, kind)
    with closing(AudioFile(tmp_path / "a.wav")) as audio:
        sizes = [len(piece) for piece in audio.pieces()]
    assert sum(sizes) == 40 * RATE and max(sizes) < 2.1 * RATE


def test_vorbis_in_mp4_is_decoded(tmp_path):
    stereo = np.stack([hum(2, rate=44_100)] * 2, axis=1)
    samples, _ = read(write_media(tmp_path / "a.mp4", "mp4", "vorbis", [stereo], 44_100))
    assert pitch(samples) == pytest.approx(440, abs=1)


def test_a_track_can_be_chosen(tmp_path):
    path = write_media(tmp_path / "a.mkv", "matroska", "flac", [hum(2, 300), hum(2, 900)], video_seconds=2)
    assert [round(pitch(read(path, track)[0])) for track in (None, 1, 2)] == [300, 300, 900]
    with pytest.raises(AudioError, match="no track 3; choose among its 2 audio tracks"):
        AudioFile(path, 3)


def test_times_stay_true_when_sound_starts_late_or_has_gaps(tmp_path):
    path = write_media(tmp_path / "a.mkv", "matroska", "pcm_s16le", [hum(2)], video_seconds=12, starts=[3, 7])
    samples, audio = read(path)
    assert [bool(level(second) > 0.1) for second in samples.reshape(-1, RATE)] == [
        n in (3, 7) for n in range(8)
    ]
    assert audio.warnings == []  # The picture running on is not a cut.


def test_a_stream_that_changes_rate_and_channels_is_followed(tmp_path):
    stereo = np.stack([hum(2, 900, 48_000)] * 2, axis=1)
    first = write_media(tmp_path / "1", "adts", "aac", [hum(2, 300)])
    second = write_media(tmp_path / "2", "adts", "aac", [stereo], 48_000)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    samples, audio = read(first)
    assert audio.seconds == pytest.approx(4, abs=0.2)
    assert [round(pitch(part)) for part in (samples[:RATE], samples[-RATE:])] == [300, 900]


@pytest.mark.parametrize(
    "gains", [(1, 1), (1, -1), (0, 1), (0, 1, 0, 0), (1, -0.8), (0, 0, 1, 0, 0, 0, 0, 0)]
)
def test_speech_keeps_its_level_however_the_channels_hold_it(tmp_path, gains):
    soundfile.write(tmp_path / "a.wav", np.outer(hum(3), gains), RATE)
    mixed, _ = read(tmp_path / "a.wav")
    np.testing.assert_allclose(mixed * np.sign(mixed[1]), hum(3), atol=1e-3)


def test_eight_planar_channels_are_decoded(tmp_path):
    surround = np.outer(hum(2, rate=48_000), np.eye(8, dtype=np.float32)[2])
    samples, _ = read(write_media(tmp_path / "a.m4a", "mp4", "aac", [surround], 48_000))
    assert level(samples) == pytest.approx(level(hum(2)), rel=0.1)


def test_two_speakers_on_their_own_channels_are_both_heard(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([hum(1, 300), hum(1, 900) / 4], axis=1), RATE)
    spectrum = np.abs(np.fft.rfft(read(tmp_path / "a.wav")[0]))
    assert spectrum[900] == pytest.approx(spectrum[300] / 4, rel=0.01)


def test_samples_that_are_not_numbers_do_not_spread(tmp_path):
    samples = hum(1, rate=48_000)
    samples[[100, 200]] = np.nan, np.inf
    soundfile.write(tmp_path / "a.wav", samples, 48_000, "FLOAT")
    assert level(read(tmp_path / "a.wav")[0]) == pytest.approx(level(hum(1)), rel=0.01)


def test_a_long_file_is_decoded_in_pieces_that_are_not_kept(tmp_path):
    with soundfile.SoundFile(tmp_path / "long.flac", "w", 48_000, 2) as file:
        for _ in range(300):
            file.write(np.zeros((48_000, 2), np.int16))
    tracemalloc.start()
    with closing(AudioFile(tmp_path / "long.flac")) as audio:
        sizes = [len(piece) for piece in audio.pieces()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(sizes) == 300 * RATE and max(sizes) < 2 * RATE
    assert peak < 300 * RATE * 4 / 4  # A quarter of the decoded whole.


def test_a_file_with_nothing_to_hear_is_refused_by_name_and_cause(tmp_path, capfd):
    write_media(tmp_path / "mute.mp4", "mp4", None, [], video_seconds=1)
    (tmp_path / "empty.wav").touch()
    soundfile.write(tmp_path / "header.wav", np.zeros(0), RATE)
    causes = {
        "mute.mp4": "no audio track",
        "empty.wav": "is empty",
        "header.wav": "no sound",
        "gone": "not exist",
    }
    for name in ("notes.txt", "notes.mp3", "notes.wav", "notes.flac", "notes.gsm", "notes.raw", "notes.al"):
        (tmp_path / name).write_text("These are notes, not sound.\n" * 300)
        causes[name] = "not audio or video"
    for name in ("noise.mp3", "noise.wav", "noise.bin"):
        (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(9000))
        causes[name] = "not audio or video"
    for name, cause in causes.items():
        with pytest.raises(AudioError, match=f"{name} .*{cause}"):
            AudioFile(tmp_path / name)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("container", "codec"), ENCODINGS)
def test_random_damage_gives_sound_or_an_audio_error(tmp_path, container, codec):
    whole = np.frombuffer(write_media(tmp_path / "a", container, codec, [hum(1)]).read_bytes(), np.uint8)
    random = np.random.default_rng(0)
    for trial in range(20):
        data = whole.copy()
        data[random.integers(0, 200 if trial % 2 else len(data), 6)] = random.integers(0, 256, 6)
        (tmp_path / "a").write_bytes(data.tobytes())
        try:
            samples, _ = read(tmp_path / "a")
        except AudioError as error:
            assert str(tmp_path / "a") in str(error)
        else:
            assert np.isfinite(samples).all()


def test_a_folder_gives_its_audio_and_passes_over_the_rest(tmp_path):
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "._a.wav").write_text("left by macOS")
    with pytest.raises(AudioError, match="holds no audio"):
        find_audio(tmp_path)
    (tmp_path / "below").mkdir()
    (tmp_path / "broken.MP3").write_text("reported later")
    write_media(tmp_path / "below" / "unnamed", "wav", "pcm_s16le", [hum(1)])
    assert find_audio(tmp_path) == [tmp_path / "below" / "unnamed", tmp_path / "broken.MP3"]
