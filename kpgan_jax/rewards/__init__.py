"""What the policy gradient maximises: one file for each reward."""
