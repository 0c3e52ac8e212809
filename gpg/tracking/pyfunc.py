"""The file from which MLflow loads a registered model.

Each version stores a copy, which may run beside any later release. So the one name that it imports must stay.
"""

from mlflow.models import set_model

from gpg.tracking.serving import SummarizerModel

set_model(SummarizerModel())
