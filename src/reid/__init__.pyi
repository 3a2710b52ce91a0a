from .models.interface import Model as Model
from .models.interface import Prediction as Prediction
from .models.loading import load_model as load_model
from .scoring.ranking import Scores as Scores
from .scoring.ranking import score as score
from .scoring.ranking import score_embeddings as score_embeddings
