"""Losses, rewards, the policy-gradient transform, phases and the GAN loop."""
