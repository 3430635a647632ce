// The copies and the sync of the C API, with which a kernel feeds its SIMT functions.
// Only for a source that names __simt_vf__

#ifdef __FIRST_READING
#define asc_sync_notify(source, target, id) set_flag(source, target, event_t(id))
#define asc_sync_wait(source, target, id) wait_flag(source, target, event_t(id))
template <pipe_t Pipe> inline void __asc_lock(uint8_t id) { AscendC::Mutex::Lock<Pipe>(id); }
template <pipe_t Pipe> inline void __asc_unlock(uint8_t id) { AscendC::Mutex::Unlock<Pipe>(id); }
#define asc_lock(pipe, ...) __asc_lock<pipe>(__VA_ARGS__)
#define asc_unlock(pipe, ...) __asc_unlock<pipe>(__VA_ARGS__)

template <typename T> inline void asc_copy_gm2ub_align(__ubuf__ T* dst, const __gm__ T* src, uint16_t count, uint32_t bytes,
                                                       uint8_t left, uint8_t right, bool pads, uint8_t cache, uint64_t from, uint32_t to) {
    copy_gm_to_ubuf_align_v2(dst, src, 0, count, bytes, left, right, pads, cache, from, to);
}
template <typename T> inline void asc_copy_ub2gm_align(__gm__ T* dst, const __ubuf__ T* src, uint16_t count, uint32_t bytes,
                                                       uint8_t cache, uint64_t to, uint32_t from) {
    copy_ubuf_to_gm_align_v2(dst, src, 0, count, bytes, cache, to, from);
}
#endif
