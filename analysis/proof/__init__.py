"""What a proof trusts: the obligations, and how each is discharged."""
