/* This stands alone so that a test can link a list with a type of its own. */
#include "index/types/list.h"

const IndexType *const index_types[] = {&identity_index_type,
                                        &bucket_index_type,
                                        &hilbert_index_type,
                                        &words_index_type,
                                        &ngrams_index_type,
                                        &vector_index_type,
                                        NULL};
