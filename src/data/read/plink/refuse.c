// Refuses the other files that hold genotypes, with the plink2 command that converts them.
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "data/read/plink/plink.h"

enum { WORD_BYTES = MESSAGE_BYTES / 5 }; // so that a message has room for a path four times

static bool starts_with(const unsigned char *start, int64_t size, const char *text) {
    return size >= (int64_t)strlen(text) && memcmp(start, text, strlen(text)) == 0;
}

// The length of the path without extensions such as .vcf.gz.
static size_t stem_length(const char *path) {
    static const char *const extensions[] = {".gz",   ".bgz",  ".vcf", ".bcf",
                                             ".bgen", ".pgen", ".bed"};
    size_t length = strlen(path);
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
        const size_t size = strlen(extensions[i]);
        if (length > size && strncasecmp(path + length - size, extensions[i], size) == 0)
            length -= size;
    }
    return length;
}

// Writes the start of a path, and then a plain ending, as one word of a shell command. A path that
// is too long, or that a terminal would not show as it is, becomes FILE.
static void shell_word(const char *path, size_t length, const char *ending, char out[WORD_BYTES]) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
    const char *quote = strspn(path, plain) < length ? "'" : "";
    // plink2 would take a leading dash for the start of an option.
    size_t size = (size_t)snprintf(out, WORD_BYTES, "%s%s", quote, *path == '-' ? "./" : "");
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)path[i] < ' ' || path[i] == 0x7f || size + 32 > WORD_BYTES) {
            (void)snprintf(out, WORD_BYTES, "FILE%s", ending);
            return;
        }
        if (path[i] == '\'') size += (size_t)snprintf(out + size, WORD_BYTES - size, "'\\'");
        out[size++] = path[i];
    }
    (void)snprintf(out + size, WORD_BYTES - size, "%s%s", ending, quote);
}

stave_status plink_refuse(const char *path, const char *what, const char *flag) {
    const size_t stem = stem_length(path);
    const bool bed = strcmp(flag, "--bfile") == 0, by_stem = bed || strcmp(flag, "--pfile") == 0;
    const bool bgen = strcmp(flag, "--bgen") == 0;
    char input[WORD_BYTES], samples[WORD_BYTES] = "", output[WORD_BYTES];
    if (bgen) shell_word(path, stem, ".sample", samples);
    shell_word(path, by_stem ? stem : strlen(path), "", input);
    shell_word(path, stem, bed ? "_new" : "", output);
    return FAIL(STAVE_ERROR_INPUT,
                "%s is %s, which Stave does not read; convert it with: plink2 %s %s%s%s%s "
                "--make-bed --out %s",
                path, what, flag, input, bgen ? " ref-unknown --sample " : "", samples,
                bed ? "" : " --max-alleles 2", output);
}

stave_status plink_check_not_prefix(const char *path) {
    char bed[PATH_MAX];
    (void)snprintf(bed, sizeof bed, "%s.bed", path);
    if (access(path, F_OK) == 0 || access(bed, F_OK) != 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_IO, "there is no file %s; for PLINK files, name the .bed: %s.bed", path,
                path);
}

static bool is_vcf(const unsigned char *start, int64_t size) {
    return starts_with(start, size, "##fileformat=VCF") ||
           starts_with(start, size, "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT");
}

static stave_status refuse_vcf(table_reader **out, byte_file *file, const stave_options *options,
                               file_use use) {
    return plink_refuse(file->path, "a VCF file", "--vcf");
}

static bool is_bcf(const unsigned char *start, int64_t size) {
    return starts_with(start, size, "BCF\2");
}

static stave_status refuse_bcf(table_reader **out, byte_file *file, const stave_options *options,
                               file_use use) {
    return plink_refuse(file->path, "a BCF file", "--bcf");
}

// Its header starts with four 32-bit numbers. The second is a small length, so its top byte is 0.
// Old files, which have zeros in place of the word, are refused as any other binary file is.
static bool is_bgen(const unsigned char *start, int64_t size) {
    return size > 16 && !start[7] && starts_with(start + 16, size - 16, "bgen");
}

static stave_status refuse_bgen(table_reader **out, byte_file *file, const stave_options *options,
                                file_use use) {
    return plink_refuse(file->path, "a BGEN file", "--bgen");
}

const file_format vcf_file_format = {is_vcf, refuse_vcf}, bcf_file_format = {is_bcf, refuse_bcf},
                  bgen_file_format = {is_bgen, refuse_bgen};
