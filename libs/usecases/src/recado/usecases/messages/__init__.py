"""A message's life: scheduled, edited, cancelled, claimed, sent and confirmed."""
