"""What `jaxsent train` shows of a model trained on the demo phrases."""

from jaxsent.applied.inference.model import Model, Parser, as_model
from jaxsent.corpora import demo
from jaxsent.experiments.evaluation.evaluate import evaluate
from jaxsent.experiments.train import train


def beside_bag_of_words(model: Model | Parser) -> list[list[str]]:
    """Return rows of held-out phrases and ranking loss, for `model` and for a bag of words."""
    config = model.config
    baseline = train(
        model="bag_of_words", data="demo", binary=config.binary, l2_words=config.l2_words
    )
    rows = [["held-out phrase", f"{config.model}: label (score)", "bag_of_words: label (score)"]]
    predictions = (as_model(m).predict(demo.SHOWN) for m in (model, baseline))
    for phrase, *pair in zip(demo.SHOWN, *predictions, strict=True):
        rows.append([phrase, *(f"{p.label} ({p.score:+6.2f})" for p in pair)])
    figures = [evaluate(m, "demo") for m in (model, baseline)]
    title = f"ranking loss, {figures[0]['count']} phrases"
    return [*rows, [title, *(f"{figure['ranking_loss']:.3f}" for figure in figures)]]
