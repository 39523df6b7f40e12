"""From files to verdicts: joins the front end, the two engines and the rules."""
