# The report's general terms. `matches` is a regular expression for the whole words that call for the definition.
Explainer:
  matches: explainers?|attributions?
  means: A method that gives each term of a query and its documents an attribution, a number for its part in the ranker's order.
Term:
  matches: terms?|features?
  means: A word, with all its inflected forms. Terms are also called features.
Top terms:
  matches: top (7 )?terms
  means: The 7 terms with the largest attributions, whatever their signs.
Mask:
  matches: mask(s|ed|ing)?
  means: A choice of terms to delete from the query and from all documents. The ranker then orders what is left.
Ranker call:
  matches: calls?
  means: The ranker scores one document for one query.
Budget:
  matches: budgets?
  means: How many masked lists an explainer may have scored. Budget 100 on a top 10 allows 1,000 ranker calls.
Setting:
  matches: settings?
  means: One ranker, one collection, and the number of top documents whose order is explained.
To lead:
  matches: leads|in the lead
  means: To have the best mean, or one that a paired test cannot tell from it.
Control:
  matches: controls?
  means: An explainer that never masks. It shows what a metric gives away for free.
Shapley value:
  matches: Shapley
  means: What a term adds, on average, over all the orders in which the deleted terms could be put back.
Tau:
  matches: tau
  means: Kendall's measure of two orders. It is 1 if they are the same, 0 if they are unrelated and -1 if one is reversed.
NDCG:
  matches: (?-i:NDCG)
  means: How well an order puts the relevant documents first, up to 1. Relevance here is the ranker's own score of the whole text.
nDCG@10:
  matches: nDCG@10
  means: How well a ranker's top 10 agrees with the collection's judgments of relevance, from 0 to 1.
Spearman's correlation:
  matches: Spearman's
  means: How alike two lists of numbers are in their ranks, from -1 to 1.
Pearson's correlation:
  matches: Pearson's
  means: How nearly two lists of numbers lie on one line, from -1 to 1.
95% interval:
  matches: '95% (bootstrap )?intervals?|(?<=\[)-?\d+\.\d+'
  means: Where the mean over many more queries probably lies, by a bootstrap. It stands in square brackets.
Paired test:
  matches: paired (randomisation )?test|test tells
  means: A randomisation test of two explainers' scores on the same queries. It tells them apart if p is under 0.05 after Holm's correction.
Holm's correction:
  matches: Holm's
  means: Raises p-values to allow for the number of tests, so that chance alone rarely passes one.
Estimator:
  matches: estimators?|kernel
  means: >-
    A way to approximate Shapley values within a budget. The paper's, kernel, is a regression on masks. The default
    is permutation, which puts terms back in random orders, or surrogate, which does so on a small model of the ranker.
Fewer equations than features:
  matches: fewer equations
  means: The budget bought fewer masks than there are terms, so a regression has no single answer.
Seed:
  matches: seeds?
  means: The number that fixes an explainer's random draws.
The paper:
  matches: paper
  means: "Chowdhury, Zick and Allan, “RankSHAP: Shapley Value Based Feature Attributions for Learning to Rank”, ICLR 2025."
GREM:
  matches: GREMs?
  means: The paper's form for the worth of an order, a sum over positions of a document's gain times a discount. NDCG is one.
Gain and discount:
  matches: "gain:|discount|document's gain"
  means: What a document's relevance is worth, and how much less that counts at each lower position.
The loss read literally:
  matches: read literally
  means: The formula that the paper prints for its fit. Taken as written, it fits a linear ranker and gives no Shapley values.
The two sensitivities:
  matches: sensitivities
  means: An order's worth never falls when a document becomes more relevant, or when a more relevant one moves up.
ERR:
  matches: ERR
  means: Expected reciprocal rank, a measure in which a good document lowers the worth of those below it.
The four axioms:
  matches: axioms?
  means: >-
    Efficiency: the attributions add up to what all terms are worth. Missingness: a term with no effect gets 0.
    Symmetry: terms that act alike get the same. Monotonicity: a term that always adds more gets at least as much.
Reference:
  matches: references?
  means: The document, such as one of unknown words, from which a gradient method measures a change in score.
BM25:
  matches: BM25
  means: The classic ranker, which scores a document by the query's words in it.
monoBERT, monoT5 and RankLLaMA:
  matches: monoBERT|monoT5|RankLLaMA
  means: The paper's three neural rankers.
