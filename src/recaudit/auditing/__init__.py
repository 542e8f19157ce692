"""From lists to verdicts: who is served worse, and is the gap real?"""
