"""What a number of participants would buy, by simulation. Plain: no Django."""
