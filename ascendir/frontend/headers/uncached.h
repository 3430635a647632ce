// Loads and stores of GM that go past the data cache.
// Only for a source that names (?:Read|Write)GmByPassDCache

#ifdef __FIRST_READING
namespace AscendC {
template <typename T> inline GlobalTensor<T> __word_at(T* address) {
    static_assert(__is_integral(T), "only integers go past the data cache");
    GlobalTensor<T> word;
    word.SetGlobalBuffer(address);
    return word;
}
template <typename T> inline T ReadGmByPassDCache(T* address) { return __ReadPastCache(__word_at(address)); }
template <typename T> inline void WriteGmByPassDCache(T* address, T value) { __WritePastCache(__word_at(address), value); }
}
#endif
