"""Text on its way to a synthesiser: sentences, scripts and spoken forms."""
