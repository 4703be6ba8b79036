"""A CatBoost model that keeps to its `thread_count`. Importing this module imports CatBoost."""

from typing import Any

from catboost import CatBoostClassifier  # type: ignore[import-untyped]


class ThreadLimitedCatBoost(CatBoostClassifier):  # type: ignore[misc]
    """CatBoost predicts on every core unless each call says otherwise, which no ensemble does."""

    def predict(self, *arguments: Any, **keywords: Any) -> Any:
        return super().predict(*arguments, **self._limit_threads(keywords))

    def predict_proba(self, *arguments: Any, **keywords: Any) -> Any:
        return super().predict_proba(*arguments, **self._limit_threads(keywords))

    def _limit_threads(self, keywords: dict[str, Any]) -> dict[str, Any]:
        return {"thread_count": self.get_params().get("thread_count", -1), **keywords}
