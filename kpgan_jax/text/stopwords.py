"""English function words and punctuation, which say nothing about whether two documents are the same."""

from kpgan_jax.text.tokens import CONTROL_TOKENS, DIGIT

STOPWORDS = frozenset(
    """
    a about above after again against all also am an and any are as at be because been before being below between both
    but by can could did do does doing down during each few for from further had has have having he her here hers him
    his how however i if in into is it its itself just may me more most my no nor not of off on once only or other our
    ours out over own same she should so some such than that the their theirs them themselves then there these they
    this those through thus to too under until up very was we were what when where which while who whom why will with
    would you your 's n't _ < > , ( ) . ... ' %
    """.split()
) | {DIGIT, *CONTROL_TOKENS}
