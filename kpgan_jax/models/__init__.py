"""The generator and the discriminator, as pure Flax Linen modules."""
