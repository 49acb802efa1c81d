"""From logits to tokens, and from tokens to words."""
