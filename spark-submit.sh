#!/usr/bin/env bash
# Run one job, or the whole main job (`run`), under spark-submit. docs/cluster.md says what workers need.
#
#   ./spark-submit.sh run posts.csv --lake lake
#   ./spark-submit.sh --master spark://head:7077 -- run s3://photos/posts --lake s3://photos/lake
#   ./spark-submit.sh --master yarn --profile gpu -- images --lake s3://photos/lake
#
# Options before `--` go to spark-submit and beat the defaults, except for these:
#   --profile NAME|FILE   more properties, from conf/spark or a file of your own
#   --extras LIST         the extras to pack for the workers, such as vision,nlp; by default the job's
#   --python COMMAND      the workers' Python; by default python3.11, or whichever release this one is
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

options=()
if [[ ${1:-} == -* && " $* " == *" -- "* ]]; then
  while [[ $1 != -- ]]; do options+=("$1"); shift; done
  shift
fi
if [[ $# -eq 0 || $1 == _* ]] || ! grep -qs 'submit(__file__)' "$root/jobs/$1.py"; then
  jobs=$(cd "$root/jobs" && grep -l 'submit(__file__)' -- *.py | sed 's/\.py$//' | paste -sd ' ' -)
  echo "usage: $0 [SPARK OPTIONS --] JOB [ARGUMENTS]; the jobs are: $jobs" >&2
  exit 2
fi

[[ -n ${PYSPARK_PYTHON:-} ]] || make --silent -C "$root" .venv/ready >&2
export PYSPARK_PYTHON=${PYSPARK_PYTHON:-$root/.venv/bin/python}
SPARK_HOME=${SPARK_HOME:-$("$PYSPARK_PYTHON" -c 'import pyspark; print(pyspark.__path__[0])')}
export SPARK_HOME

# In a file, since a command line can be read by every user of the machine.
properties=$(mktemp)
trap 'rm -f "$properties"' EXIT
"$PYSPARK_PYTHON" -m tagmill.cli.spark_submit "${options[@]}" -- "$@" > "$properties"
grep -q '^spark.driver.bindAddress=127.0.0.1' "$properties" && export SPARK_LOCAL_IP=127.0.0.1
# For Kubernetes in cluster mode, spark-submit itself writes to the store, and does not load spark.jars for that.
if grep -q '^spark.kubernetes.file.upload.path=' "$properties"; then
  connectors=$("$PYSPARK_PYTHON" -m tagmill.cli.spark_submit --class-path "${options[@]}" -- "$@")
  export SPARK_DIST_CLASSPATH=$connectors${SPARK_DIST_CLASSPATH:+:$SPARK_DIST_CLASSPATH}
fi

# These are in the properties by now, joined with tagmill's own.
passed=()
for ((at = 0; at < ${#options[@]}; at++)); do
  case ${options[at]} in
    --profile | --extras | --python | --properties-file | --conf | -c | --jars | --archives) at=$((at + 1)) ;;
    --profile=* | --extras=* | --python=* | --properties-file=* | --conf=* | --jars=* | --archives=*) ;;
    *) passed+=("${options[at]}") ;;
  esac
done

job=$1
shift
"$SPARK_HOME/bin/spark-submit" --properties-file "$properties" "${passed[@]}" "$root/jobs/$job.py" "$@"
