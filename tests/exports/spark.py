"""A local Spark, behind the interface of the other databases."""

import os
import uuid
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet
from pyspark.sql import SparkSession

from tests.exports.engines import Database


class Spark(Database):
    dialect = "spark"

    def __init__(self, folder):
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.sql.session.timeZone": "America/New_York",
            # The quick compiler alone halves the time that a short session takes.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        }
        loopback = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
        with patch.dict(os.environ, loopback):
            self.session = (
                SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
            )
        self._folder = folder

    def close(self):
        gateway = self.session.sparkContext._gateway
        self.session.stop()
        gateway.shutdown()
        # The JVM ends with its input.
        gateway.proc.stdin.close()
        gateway.proc.wait()

    def load(self, columns, table="t", types=None):
        """From a file, since Spark would score a table in memory while it plans the query."""
        path = self._folder / uuid.uuid4().hex
        pyarrow.parquet.write_table(pa.table(columns), path)
        view = "`" + table.replace("`", "``") + "`"
        self.session.read.parquet(str(path)).createOrReplaceTempView(view)

    def run(self, sql):
        return [row.asDict() for row in self.session.sql(sql).collect()]
