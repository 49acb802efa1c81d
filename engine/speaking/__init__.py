"""Speech from any model in which a language model makes frames of codes, and a codec makes sound."""
