"""Audio front ends and voice-activity gating."""
