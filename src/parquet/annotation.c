#include "parquet/annotation.h"

static void parse_logical_field(Thrift *thrift, ThriftField field, SchemaElement *element) {
    bool clock = element->logical == LOGICAL_TIME || element->logical == LOGICAL_TIMESTAMP;
    bool spatial = element->logical == LOGICAL_GEOMETRY || element->logical == LOGICAL_GEOGRAPHY;
    if (element->logical == LOGICAL_DECIMAL && field.id == 1)
        element->scale = thrift_int32(thrift, field.type);
    else if (element->logical == LOGICAL_DECIMAL && field.id == 2)
        element->precision = thrift_int32(thrift, field.type);
    else if (element->logical == LOGICAL_INTEGER && field.id == 1)
        element->bits = thrift_int32(thrift, field.type);
    else if (element->logical == LOGICAL_INTEGER && field.id == 2)
        element->is_signed = field.type == THRIFT_TRUE;
    else if (clock && field.id == 1)
        element->utc = field.type == THRIFT_TRUE;
    else if (clock && field.id == 2)
        element->unit = thrift_union(thrift) - 1;
    else if (spatial && field.id == 1)
        element->crs = thrift_binary(thrift, field.type);
    else if (spatial && field.id == 2)
        element->edges = thrift_int32(thrift, field.type);
    else
        thrift_skip(thrift, field.type);
}

static void parse_logical(Thrift *thrift, SchemaElement *element) {
    for (ThriftField member = {0}; thrift_next(thrift, &member);) {
        element->logical = (LogicalType)member.id;
        for (ThriftField field = {0}; thrift_next(thrift, &field);)
            parse_logical_field(thrift, field, element);
    }
}

static void adopt_converted(SchemaElement *element) {
    static const LogicalType logical_types[] = {
        [CONVERTED_UTF8] = LOGICAL_STRING,
        [CONVERTED_MAP] = LOGICAL_MAP,
        [CONVERTED_MAP_KEY_VALUE] = LOGICAL_MAP,
        [CONVERTED_LIST] = LOGICAL_LIST,
        [CONVERTED_ENUM] = LOGICAL_ENUM,
        [CONVERTED_DECIMAL] = LOGICAL_DECIMAL,
        [CONVERTED_DATE] = LOGICAL_DATE,
        [CONVERTED_TIME_MILLIS] = LOGICAL_TIME,
        [CONVERTED_TIME_MICROS] = LOGICAL_TIME,
        [CONVERTED_TIMESTAMP_MILLIS] = LOGICAL_TIMESTAMP,
        [CONVERTED_TIMESTAMP_MICROS] = LOGICAL_TIMESTAMP,
        [CONVERTED_JSON] = LOGICAL_JSON,
    };
    ConvertedType converted = element->converted;
    if (converted >= CONVERTED_UINT_8 && converted < CONVERTED_JSON) {
        element->logical = LOGICAL_INTEGER;
        element->is_signed = converted >= CONVERTED_INT_8;
        element->bits = 8 << (converted - CONVERTED_UINT_8) % 4;
    } else if (converted >= 0 && (size_t)converted < COUNT_OF(logical_types)) {
        bool millis = converted == CONVERTED_TIME_MILLIS || converted == CONVERTED_TIMESTAMP_MILLIS;
        element->logical = logical_types[converted];
        element->unit = millis ? UNIT_MILLIS : UNIT_MICROS;
        element->utc = true;
    }
}

SchemaElement schema_element_parse(Thrift *thrift) {
    SchemaElement element = {.id = FIELD_ID_NONE, .physical = -1, .converted = CONVERTED_NONE};
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        switch (field.id) {
        case 1:
            element.physical = thrift_int32(thrift, field.type);
            break;
        case 2:
            element.length = thrift_int32(thrift, field.type);
            break;
        case 3:
            element.repetition = (Repetition)thrift_count(thrift, field.type, REPETITION_REPEATED);
            break;
        case 4:
            element.name = thrift_binary(thrift, field.type);
            break;
        case 5:
            element.child_count = thrift_count(thrift, field.type, INT32_MAX);
            break;
        case 6:
            element.converted = (ConvertedType)thrift_int32(thrift, field.type);
            break;
        case 7:
            element.scale = thrift_int32(thrift, field.type);
            break;
        case 8:
            element.precision = thrift_int32(thrift, field.type);
            break;
        case 9:
            element.id = thrift_int32(thrift, field.type);
            break;
        case 10:
            parse_logical(thrift, &element);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
    if (element.logical == LOGICAL_NONE)
        adopt_converted(&element);
    if (element.child_count > 0)
        element.physical = -1;
    element.id = MAX(element.id, FIELD_ID_NONE);
    return element;
}

static void describe_decimal(const SchemaElement *element, ParquetColumn *column) {
    bool integer = column->physical == PHYSICAL_INT32 || column->physical == PHYSICAL_INT64;
    if (!integer && column->physical != PHYSICAL_BYTE_ARRAY && column->physical != PHYSICAL_FIXED)
        return;
    if (element->precision < 1 || element->scale < 0 || element->scale > element->precision) {
        column->unsupported = "a decimal whose scale is not between 0 and its precision";
    } else if (element->precision > DECIMAL_MOST_DIGITS) {
        column->unsupported = "a decimal of more than 38 digits";
    } else {
        column->type = (Type){.kind = TYPE_DECIMAL,
                              .precision = (uint8_t)element->precision,
                              .scale = (uint8_t)element->scale};
        column->conversion = integer ? CONVERSION_INTEGER_DECIMAL : CONVERSION_BYTES_DECIMAL;
    }
}

static void describe_int32(const SchemaElement *element, ParquetColumn *column) {
    if (element->logical == LOGICAL_DATE) {
        column->type.kind = TYPE_DATE;
    } else if (element->logical == LOGICAL_TIME && element->unit == UNIT_MILLIS) {
        column->type = (Type){.kind = TYPE_TIME, .unit = UNIT_MICROS};
        column->conversion = CONVERSION_MILLISECOND_TIME;
    } else if (element->logical == LOGICAL_INTEGER) {
        int step = element->bits == 8 ? 0 : element->bits == 16 ? 1 : 2;
        column->type.kind = (TypeKind)((element->is_signed ? TYPE_INT8 : TYPE_UINT8) + step);
        column->conversion = step < 2 ? CONVERSION_NARROW : CONVERSION_NONE;
    }
}

static void describe_int64(const SchemaElement *element, ParquetColumn *column) {
    bool clock = element->logical == LOGICAL_TIME || element->logical == LOGICAL_TIMESTAMP;
    if (clock && (element->unit < UNIT_MILLIS || element->unit > UNIT_NANOS))
        column->unsupported = "a time unit other than milli-, micro- and nanoseconds";
    else if (element->logical == LOGICAL_TIMESTAMP)
        column->type =
            (Type){.kind = TYPE_TIMESTAMP, .unit = (TimeUnit)element->unit, .utc = element->utc};
    else if (element->logical == LOGICAL_TIME && element->unit != UNIT_MILLIS)
        column->type = (Type){.kind = TYPE_TIME, .unit = (TimeUnit)element->unit};
    else if (element->logical == LOGICAL_INTEGER && !element->is_signed)
        column->type.kind = TYPE_UINT64;
}

static void describe_byte_array(const SchemaElement *element, ParquetColumn *column) {
    LogicalType logical = element->logical;
    column->is_json = logical == LOGICAL_JSON;
    if (logical == LOGICAL_STRING || logical == LOGICAL_ENUM || logical == LOGICAL_JSON)
        column->type.kind = TYPE_STRING;
    else if (logical == LOGICAL_GEOMETRY || logical == LOGICAL_GEOGRAPHY)
        column->type.alias = logical == LOGICAL_GEOMETRY ? ALIAS_GEOMETRY : ALIAS_GEOGRAPHY;
}

static void describe_fixed(const SchemaElement *element, ParquetColumn *column) {
    enum { LONGEST = 16 << 20 }; /* Even a null takes the whole length in memory. */
    column->width = (size_t)element->length;
    if (element->length > LONGEST)
        column->unsupported = "of a fixed length of over 16 MiB";
    if (element->logical == LOGICAL_UUID && element->length == 16)
        column->type.kind = TYPE_UUID;
    else if (element->logical == LOGICAL_FLOAT16 && element->length == 2)
        column->type.kind = TYPE_FLOAT16;
    else
        column->type.length = element->length;
}

icepin_status schema_element_describe(const SchemaElement *element, ParquetColumn *column,
                                      icepin_error *error) {
    static const struct {
        TypeKind kind;
        size_t width;
        void (*describe)(const SchemaElement *element, ParquetColumn *column);
    } stored[] = {
        [PHYSICAL_BOOLEAN] = {TYPE_BOOLEAN, 1, NULL},
        [PHYSICAL_INT32] = {TYPE_INT32, 4, describe_int32},
        [PHYSICAL_INT64] = {TYPE_INT64, 8, describe_int64},
        [PHYSICAL_INT96] = {TYPE_TIMESTAMP, 12, NULL},
        [PHYSICAL_FLOAT] = {TYPE_FLOAT, 4, NULL},
        [PHYSICAL_DOUBLE] = {TYPE_DOUBLE, 8, NULL},
        [PHYSICAL_BYTE_ARRAY] = {TYPE_BINARY, 0, describe_byte_array},
        [PHYSICAL_FIXED] = {TYPE_FIXED, 0, describe_fixed},
    };
    if (element->physical > PHYSICAL_FIXED ||
        (element->physical == PHYSICAL_FIXED && element->length < 1))
        return FAIL(error, ICEPIN_CORRUPT, "column '%s' has no valid physical type", column->name);
    column->physical = (PhysicalType)element->physical;
    column->type = (Type){.kind = stored[column->physical].kind};
    column->width = stored[column->physical].width;
    if (stored[column->physical].describe)
        stored[column->physical].describe(element, column);
    if (column->physical == PHYSICAL_INT96) {
        column->type.unit = UNIT_MICROS;
        column->conversion = CONVERSION_INT96;
    }
    if (element->logical == LOGICAL_DECIMAL)
        describe_decimal(element, column);
    if (element->logical == LOGICAL_UNKNOWN)
        column->type = (Type){.kind = TYPE_UNKNOWN};
    column->order_is_foreign =
        column->physical == PHYSICAL_INT96 || column->type.alias != ALIAS_NONE ||
        element->converted >= CONVERTED_INTERVAL || element->logical > LOGICAL_GEOGRAPHY;
    return ICEPIN_OK;
}
