/* Writes rows into new data files of a table, by its default partition spec.
 *
 * Call data_writer_init, data_writer_write for each batch, and data_writer_flush. Then commit what
 * `files.finished` holds, and give the outcome to data_writer_close.
 *
 * The rows of a partitioned table wait in one buffer. When that is full, the largest partitions are
 * written, in parallel, until half of it is free. Some files stay open for the next round, without
 * their encoders. So memory does not grow with the rows, and by a partition only its key is kept.
 */
#ifndef ICEPIN_WRITE_DATA_WRITER_H
#define ICEPIN_WRITE_DATA_WRITER_H

#include "write/data_files.h"

enum { DATA_WRITER_OPEN_FILES = 64 };

/* It must not move. A zeroed one may be closed. */
typedef struct DataWriter {
    DataFiles files;
    Arena arena;
    Partitioner partitioner;
    size_t most_waiting_bytes;
    Vector waiting;
    Buffer numbers;   /* uint32_t for each waiting row: its partition. */
    Vector *gathered; /* One for each worker. */
    DataFile open[DATA_WRITER_OPEN_FILES];
    uint32_t open_partitions[DATA_WRITER_OPEN_FILES];
} DataWriter;

/* `schema` is that of the rows: the table's current one, perhaps with reserved columns such as
 * _row_id after it. It and `table` last as long as the writer. */
MUST_CHECK icepin_status data_writer_init(DataWriter *writer, icepin_context *context,
                                          const LoadedTable *table, const Field *schema,
                                          icepin_error *error);

/* Gives the waiting rows and each row group their shares of the memory of a whole operation. */
void data_writer_keep_within(DataWriter *writer, size_t memory);

MUST_CHECK icepin_status data_writer_write(DataWriter *writer, const Vector *batch,
                                           icepin_error *error);

/* Writes all rows that wait, and finishes every file. More rows may follow. */
MUST_CHECK icepin_status data_writer_flush(DataWriter *writer, icepin_error *error);

/* Deletes the files too, unless the outcome is ICEPIN_OK or ICEPIN_OUTCOME_UNKNOWN. */
void data_writer_close(DataWriter *writer, icepin_status outcome);

#endif
