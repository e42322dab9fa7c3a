"""From scores to a verdict: who wins each question, and the sentences that say so."""
