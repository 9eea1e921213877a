"""Algorithm 1 of Lancioni et al. (2021), which every recipe runs. The comments in capitals are the paper's steps.

The paper trains D(i) at the end of a round, to decide whether there is another. Here it is trained at the start of the
next, which is the same sequence less the last discriminator, which no generator would meet. So iteration 0 is G0, and
iteration i holds D(i-1) and G(i).
"""

from kpgan_jax.training.run import Run


def train_gan(run: Run) -> None:
    """Trains what the run still lacks. Each step resumes from its last checkpoint."""
    if not run.finished_iterations():
        # PRE-TRAIN G0 WITH THE MLE LOSS.
        run.save_iteration(0, run.mle_steps())
    if not run.has_iterations_left():
        return

    last, generator, discriminator = run.last_iteration()
    for i in range(last + 1, run.config.gan_iterations + 1):
        # D-STEPS, which for i = 1 pre-train D0: generate y' = G(x), evaluate D(y) and D(y'), and update D.
        discriminator = run.d_steps(i, discriminator, generator)

        # WHILE D(y') << D(y). The first g-steps are taken in any case.
        if i > 1 and run.margin_is_gone(i, discriminator):
            break

        # G-STEPS: generate y' = G(x), evaluate the rewards R = D(y'), and update G by policy gradient to maximise R.
        generator = run.g_steps(i, generator, discriminator)

        run.save_iteration(i, generator, discriminator)
