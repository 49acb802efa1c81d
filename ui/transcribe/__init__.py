"""The Transcribe panel: record or open audio, then read it."""
