# Prints mlr3inferr's estimates and intervals for the rows and the splits that export.py wrote.
# The models are fitted here, so only the random draws are shared with harness.
suppressMessages({library(mlr3); library(mlr3inferr); library(data.table)})
lgr::get_logger("mlr3")$set_threshold("error")
study = jsonlite::fromJSON(file.path(commandArgs(TRUE)[1], "study.json"), simplifyDataFrame = FALSE)
task = as_task_classif(data.frame(study$X, y = factor(study$y)), target = "y", positive = "1")

NaiveBayes = R6::R6Class("NaiveBayes", inherit = LearnerClassif,
  public = list(initialize = function() {
    super$initialize("nb", feature_types = "numeric", predict_types = "prob", properties = "twoclass")
  }),
  private = list(
    .train = function(task) {
      lapply(split(task$data(cols = task$feature_names), task$truth()), function(rows) {
        list(n = nrow(rows), mean = colMeans(rows),
             sd = sapply(rows, function(x) sqrt(mean((x - mean(x))^2))))
      })
    },
    .predict = function(task) {
      X = t(task$data(cols = task$feature_names))
      joint = sapply(self$model, function(m) m$n * apply(dnorm(X, m$mean, m$sd), 2, prod))
      list(prob = joint / rowSums(joint))
    }
  )
)

list_folds = function(splits) {
  rbindlist(lapply(seq_along(splits), function(k) data.table(row_id = splits[[k]]$test + 1L, fold = k)))
}

cv = rsmp("cv", folds = 5)$instantiate(task)
cv$instance = setkey(list_folds(study$influence), fold)

nested = rsmp("ncv")$instantiate(task)
nested$instance = setkey(rbindlist(lapply(1:10, function(r) {
  cbind(list_folds(study$nested_cv[(r - 1) * 15 + 1:5]), rep = r)
})), rep, fold)

halves = rsmp("paired_subsampling")$instantiate(task)
drawn = lapply(0:20, function(sample) {
  splits = study$conservative_z[sample * 15 + 1:15]
  rows = c(splits[[1]]$train, splits[[1]]$test)
  list(train = lapply(splits, function(split) match(split$train, rows)), row_ids = rows + 1L)
})
list_sizes = function(instance) lapply(instance, function(x) c(lengths(x$train), length(x$row_ids)))
stopifnot(identical(list_sizes(drawn), list_sizes(halves$instance)))
halves$instance = drawn

compute = function(method, resampling, measures) {
  result = resample(task, NaiveBayes$new(), resampling)
  lapply(measures, function(measure) unname(result$aggregate(msr(method, measure))))
}
losses = list(error_rate = "classif.ce", log_loss = "classif.logloss", brier = "classif.bbrier")
figures = list(
  version = as.character(packageVersion("mlr3inferr")),
  influence = compute("ci.wald_cv", cv, losses),
  conservative_z = compute("ci.con_z", halves, c(losses, roc_auc = "classif.auc")),
  nested_cv = compute("ci.ncv", nested, losses)
)
cat(jsonlite::toJSON(figures, digits = 10, auto_unbox = TRUE, pretty = TRUE), "\n", sep = "")
