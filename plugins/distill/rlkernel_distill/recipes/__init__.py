"""The configs that ``rlkernel run distill/NAME`` runs."""
