# An image for Spark on Kubernetes, or for running tagmill alone. NOT BUILT OR RUN by this project's tests.
#
#   docker build --tag tagmill .
#   docker build --tag tagmill --build-arg EXTRAS=s3,gcs,azure,hdfs,vision,train,nlp .
#   docker build --tag tagmill-gpu --build-arg EXTRAS=s3,vision,train,gpu .
#
# The wheels of `gpu` and `vision` bring CUDA. The host brings only the driver, by NVIDIA's container runtime.

FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=s3
# Java fetches the jars, and the compiler is Horovod's.
RUN apt-get update && apt-get install -y --no-install-recommends openjdk-17-jre-headless g++ make
COPY . /source
WORKDIR /source
RUN python -m venv /opt/tagmill \
 && /opt/tagmill/bin/pip install --constraint requirements/lock.txt uv \
 && /opt/tagmill/bin/uv pip install --python /opt/tagmill/bin/python --compile-bytecode \
      --constraint requirements/lock.txt ".[$EXTRAS]" \
 && /opt/tagmill/bin/tagmill jars /opt/tagmill/jars \
 && install conf/spark/find-gpus.sh /opt/tagmill/bin

# Spark's own image has the entry point that Kubernetes pods are started with. pyspark's package has none.
FROM apache/spark:3.5.10-java17 AS spark

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends openjdk-17-jre-headless libgomp1 procps tini gosu \
 && rm -rf /var/lib/apt/lists/* && useradd --uid 185 --create-home spark
COPY --from=spark /opt/spark /opt/spark
COPY --from=spark /opt/entrypoint.sh /opt/entrypoint.sh
COPY --from=build /opt/tagmill /opt/tagmill
# A driver's pod downloads the job from the store before it has loaded any of the job's jars.
ENV SPARK_DIST_CLASSPATH=/opt/tagmill/jars/*
ENV SPARK_HOME=/opt/spark PATH=/opt/tagmill/bin:$PATH PYSPARK_PYTHON=/opt/tagmill/bin/python \
    TAGMILL_JARS=/opt/tagmill/jars
# That runtime then mounts libcuda.so.1 and nvidia-smi, which some clusters put in /usr/local/nvidia.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin
USER spark
WORKDIR /home/spark
ENTRYPOINT ["/opt/entrypoint.sh"]
CMD ["tagmill", "--help"]
